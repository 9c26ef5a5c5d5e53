import { contextBridge, ipcRenderer, webUtils } from 'electron';
import type { HostState, Shell } from '../model/shell.ts';

const shell: Shell = {
  connect(onState) {
    ipcRenderer.on('host', ({ ports }, state: HostState) => {
      // A port cannot cross the context bridge.
      if (ports.length > 0) window.postMessage('conclave:port', location.origin, ports);
      onState(state);
    });
    ipcRenderer.send('connect');
  },
  restartHost: () => ipcRenderer.send('restart-host'),
  setMenu: (commands) => ipcRenderer.send('menu', commands),
  onCommand: (run) => void ipcRenderer.on('command', (_, id: string) => run(id)),
  setTheme: (theme) => ipcRenderer.send('theme', theme),
  notify: (notification) => ipcRenderer.send('notify', notification),
  pickFolder: (title) => ipcRenderer.invoke('pick-folder', title),
  pathOf: (dropped) => webUtils.getPathForFile(dropped as File),
  openWorkspace: () => ipcRenderer.send('open-workspace'),
};

contextBridge.exposeInMainWorld('conclave', shell);
