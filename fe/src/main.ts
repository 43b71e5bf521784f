/** The entry point of an FE process. `colo fe` and `colo up` start it. */
import { runNode } from '#shared/process/node';
import { tuneV8 } from '#shared/process/v8-settings';
import { startFrontend } from './frontend.ts';

tuneV8('fe');
runNode('fe', async (options, ready) => ready(await startFrontend(options)));
