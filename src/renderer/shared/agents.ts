import { create } from 'zustand';
import type { AgentInfo, AgentsSnapshot } from '../../model/agents/agent.ts';
import { api, subscribe } from '../app/api.ts';
import { keepIfSame } from '../app/keep-if-same.ts';

interface AgentsState extends AgentsSnapshot {
  /** False until the host has first answered. */
  loaded: boolean;
}

/** The agent list, live. A row that has not changed stays the same object. */
export const useAgents = create<AgentsState>(() => ({ agents: [], groups: [], notices: [], loaded: false }));

export function useAgent(name: string | undefined): AgentInfo | undefined {
  return useAgents(({ agents }) => agents.find((agent) => agent.name === name));
}

/** The workspace's agents, each once however many instances it has. */
export function useAgentNames(): string[] {
  return [...new Set(useAgents((state) => state.agents).map(({ agent }) => agent))];
}

export function listedAgent(name: string | undefined): AgentInfo | undefined {
  return useAgents.getState().agents.find((agent) => agent.name === name);
}

export function followAgents(): void {
  subscribe(
    (options) => api.agents.watch(undefined, options),
    ({ agents, groups, notices, wasRunning }) =>
      useAgents.setState((before) => ({
        agents: agents.map((agent) => keepIfSame(listedAgent(agent.name), agent)),
        groups: keepIfSame(before.groups, groups),
        notices: keepIfSame(before.notices, notices),
        wasRunning: keepIfSame(before.wasRunning, wasRunning),
        loaded: true,
      })),
  );
}
