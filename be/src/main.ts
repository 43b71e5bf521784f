/** The entry point of a BE process. `colo be` and `colo up` start it. */
import { runNode } from '#shared/process/node';
import { tuneV8 } from '#shared/process/v8-settings';
import { Backend } from './backend.ts';

tuneV8('be');
runNode('be', (options, ready) => new Backend(options).run(ready));
