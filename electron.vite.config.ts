import react from '@vitejs/plugin-react';
import { defineConfig } from 'electron-vite';

// The oldest Electron that set-up may find. Naming it also lets the build run with none installed.
process.env.ELECTRON_MAJOR_VER = '41';

const out = process.env.CONCLAVE_OUT ?? 'out';

export default defineConfig({
  main: {
    build: { outDir: `${out}/main`, lib: { entry: { index: 'src/main/shell/main.ts' }, formats: ['es'] } },
  },
  preload: {
    // A sandboxed preload script cannot be a module.
    build: { outDir: `${out}/preload`, lib: { entry: 'src/preload/index.ts', formats: ['cjs'] } },
  },
  renderer: {
    plugins: [react()],
    worker: { format: 'es' },
    build: {
      outDir: `${out}/renderer`,
      minify: true,
      // Minifying drops the notices that bundled packages require.
      license: { fileName: 'licences.md' },
      // The content policy allows no font from a data: address.
      assetsInlineLimit: 0,
      reportCompressedSize: false,
      chunkSizeWarningLimit: 8000,
    },
  },
});
