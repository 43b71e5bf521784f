// The script and the style sheet that `--html` puts into a report. They draw with the Design page's own code.
import { defaultClientConditions, defineConfig } from 'vite';

export default defineConfig({
  resolve: { conditions: ['colo-source', ...defaultClientConditions] },
  build: {
    outDir: '../../dist/fe/report',
    emptyOutDir: true,
    lib: {
      entry: 'src/report/main.tsx',
      name: 'report',
      formats: ['iife'],
      fileName: () => 'report.js',
      cssFileName: 'report',
    },
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
  },
});
