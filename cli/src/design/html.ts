/**
 * A report as one HTML file: its data as JSON, and the script that draws it. The file's policy allows that one script
 * and no request, so it shows the same wherever it is opened, and no name or query in it can become code.
 */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Report } from '#design/pictures/model';

const BUILT = new URL('../../../fe/report/', import.meta.url);

const builtFile = (name: string): string => readFileSync(new URL(name, BUILT), 'utf8');
const escaped = (text: string): string => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** A browser that runs no script shows `text`. */
function documentOf(title: string, text: string, scriptPolicy = "'none'", scripts: readonly string[] = []): string {
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="content-security-policy" content="default-src 'none'; script-src ${scriptPolicy}; style-src 'unsafe-inline'; base-uri 'none'">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${escaped(title)}</title>`,
    `<style>${builtFile('report.css')}</style>`,
    `<main id="text"><h1>${escaped(title)}</h1><pre>${escaped(text)}</pre></main>`,
    ...scripts,
    '</html>\n',
  ].join('\n');
}

/** `text` is the same report as the command prints it. */
export function reportHtml(report: Report, text: string): string {
  // The first two would change where the parser takes the script to end, and it would replace a NUL. Only strings have them.
  const script = builtFile('report.js')
    .replace(/<(?=\/script|!--)/gi, '\\x3c')
    .replaceAll('\0', '\\x00');
  const hash = createHash('sha256').update(script).digest('base64');
  return documentOf(`colo ${report.command}`, text, `'sha256-${hash}'`, [
    `<script type="application/json" id="report">${JSON.stringify(report).replaceAll('<', '\\u003c')}</script>`,
    `<script>${script}</script>`,
    `<template id="licenses">${escaped(builtFile('licenses.md'))}</template>`,
  ]);
}

export const failureHtml = (command: string, message: string): string =>
  documentOf(`colo ${command} could not run`, message);
