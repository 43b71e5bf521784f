/** LIKE patterns: `%` is any run of characters, `_` is one character, and a backslash makes the next one plain. */

export const ANY_RUN = Symbol('%');
export const ANY_CHARACTER = Symbol('_');
export type LikeToken = string | typeof ANY_RUN | typeof ANY_CHARACTER;

export function parseLike(pattern: string): LikeToken[] {
  const characters = [...pattern];
  const tokens: LikeToken[] = [];
  for (let index = 0; index < characters.length; index++) {
    const character = characters[index]!;
    const next = characters[index + 1];
    if (character === '\\' && next !== undefined && '%_\\'.includes(next)) tokens.push(characters[++index]!);
    else tokens.push(character === '%' ? ANY_RUN : character === '_' ? ANY_CHARACTER : character);
  }
  return tokens;
}

/** Backtracks only to the latest `%`, so no pattern takes more than length × length steps. */
export function matchesLike(text: string, pattern: string): boolean {
  const tokens = parseLike(pattern);
  const characters = [...text];
  let [at, token, retryAt, retryToken] = [0, 0, 0, -1];
  while (at < characters.length) {
    if (tokens[token] === ANY_RUN) {
      [retryAt, retryToken] = [at, ++token];
    } else if (tokens[token] === ANY_CHARACTER || tokens[token] === characters[at]) {
      at++;
      token++;
    } else if (retryToken >= 0) {
      [at, token] = [++retryAt, retryToken];
    } else {
      return false;
    }
  }
  return tokens.slice(token).every((rest) => rest === ANY_RUN);
}
