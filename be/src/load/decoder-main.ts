/** The entry of the process that `Decoder` starts. It exits by itself when its channel closes. */
import { LauncherChannel, type NoCalls } from '#shared/process/launcher-channel';
import { readTexts, type TextBatch, type TextsRequest } from './columnar-texts.ts';

export interface DecoderApi {
  open(request: TextsRequest): void;
  /** Undefined at the end of the file, which is then closed. */
  next(request: undefined): TextBatch | undefined;
}

let batches: ReturnType<typeof readTexts> | undefined;

new LauncherChannel<NoCalls, DecoderApi>(process, {
  open: (request) => {
    batches = readTexts(request);
  },
  next: async () => (await batches?.next())?.value,
});
