// The least that Node can do to reach a relay: bare-socket.mjs PORT
import { connect } from 'node:net';

connect(Number(process.argv[2]), '127.0.0.1');
