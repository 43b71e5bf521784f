import { defaultClientConditions, defineConfig } from 'vite';

export default defineConfig({
  resolve: { conditions: ['colo-source', ...defaultClientConditions] },
  build: {
    outDir: '../../dist/fe/console',
    emptyOutDir: true,
    // The page's content security policy allows no data: address.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
  },
});
