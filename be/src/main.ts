/** The entry point of a BE process. `colo be` and `colo up` start it. */
import { runNode } from '#shared/process/node';
import { Backend } from './backend.ts';

runNode<'be'>((options, ready) => new Backend(options).run(ready));
