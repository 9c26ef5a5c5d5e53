// A real MCP server, on standard input and output.
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { sumsServer } from './mcp-tools.ts';

await sumsServer().connect(new StdioServerTransport());
