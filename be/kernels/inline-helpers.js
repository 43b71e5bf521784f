// Inlines every helper into the kernels that call it. A loop that takes its lane as an argument then becomes one
// specialised loop per lane, and the source needs no `@inline` decorators, which TypeScript tools cannot parse.
import binaryen from 'assemblyscript/binaryen';
import { Transform } from 'assemblyscript/transform';

export default class InlineHelpers extends Transform {
  afterCompile(module) {
    binaryen.setAlwaysInlineMaxSize(2000);
    module.runPasses(['remove-unused-module-elements', 'inlining-optimizing']);
  }
}
