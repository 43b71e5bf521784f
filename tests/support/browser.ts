// Chromium for the tests of pages. It can reach nothing but this machine.
import { chromium } from 'playwright-core';
import { findProgram } from './processes.ts';

export const executablePath = process.env.COLO_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

export const launchBrowser = () => chromium.launch({ executablePath, args: OFFLINE_FLAGS });
