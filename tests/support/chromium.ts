// The machine's own Chromium, kept off the network.
import { chromium } from 'playwright-core';
import { findProgram } from './processes.ts';

export const chromiumPath = process.env.COLO_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
if (!chromiumPath && process.env.COLO_REQUIRE_CLIENTS) throw new Error('Not installed: chromium');

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export const launchChromium = () => chromium.launch({ executablePath: chromiumPath, args: OFFLINE_FLAGS });
