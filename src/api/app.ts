import { oc, type } from '@orpc/contract';
import { Limits } from '../base/limits.ts';

export interface AppInfo {
  version: string;
  workspace: string;
  platform: string;
}

export const appContract = {
  info: oc.output(type<AppInfo>()),
  limits: oc.output(type<Limits>()),
  setLimits: oc.input(Limits),
};
