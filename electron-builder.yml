appId: app.conclave.desktop
productName: Conclave
icon: resources/icon.png
directories:
  output: release
files:
  - "agents/agent_{Billing,Buyer,Chat,Desk,Door,Echo,Familiar,Greeter,Handshake,Oracle,OrderDesk,Reporter,Seller,Ticker,Triage,Turnstile,Warden}/**"
  - bin/**
  - dist/**
  - "evals/triage.{csv,yaml}"
  - out/**
  - resources/**
  - scripts/setup/**
  - "!**/*.test.ts"
  - "!**/{__pycache__,.env}"
  - "!agents/*/{state,logs}"
  - "!node_modules/{electron,@electron,@electron-internal}"
  - "!node_modules/better-sqlite3/{build,deps,src}"
# Python, workers and the terminal's helper are started by path, and cannot read from an archive.
asar: false
# Every native module ships N-API builds, which serve Node and Electron alike.
npmRebuild: false
electronFuses:
  # Agents run on the app's own executable, so that users need no Node.
  runAsNode: true
afterPack: scripts/after-pack.js
linux:
  target: dir
  executableName: conclave
  category: Development
  extraFiles:
    - from: resources/linux/conclave
      to: bin/conclave
mac:
  target: dmg
  category: public.app-category.developer-tools
win:
  target: nsis
