/** The entry point of an FE process. `colo fe` and `colo up` start it. */
import { runNode } from '#shared/process/node';
import { startFrontend } from './frontend.ts';

runNode<'fe'>(async (options, ready) => ready(await startFrontend(options)));
