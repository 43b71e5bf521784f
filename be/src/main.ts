/** The entry point of a BE process. `colo be` and `colo up` start it. */
import { runNode } from '#shared/process/node';
import { Backend } from './backend.ts';
import { tuneV8 } from './v8-settings.ts';

tuneV8();
runNode<'be'>((options, ready) => new Backend(options).run(ready));
