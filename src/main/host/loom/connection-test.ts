import type { ConnectionTest } from '../../../api/loom.ts';
import { errorInfo } from '../../../base/errors.ts';
import { createMasker } from '../../../base/mask.ts';
import type { Provider } from '../../../model/llm/providers.ts';
import { lineOf } from '../../../model/loom/briefs.ts';
import { masked } from '../../../store/loom/protect.ts';

const DEADLINE_MS = 60_000;

/** Asks the model for a word. Listing models would be free, but would not prove the name or the quota. */
export async function testConnection(provider: Provider, cancelled?: AbortSignal): Promise<ConnectionTest> {
  const { providerLlm } = await import('../../../engine/providers/provider.ts');
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  const signal = AbortSignal.any(cancelled ? [deadline, cancelled] : [deadline]);
  // The key may not be a stored secret yet, and providers quote it when they refuse it.
  const masker = createMasker(provider.apiKey ? [provider.apiKey] : []);
  const start = performance.now();
  try {
    const messages = [{ role: 'user', text: 'Say ok.' }] as const;
    const query = { messages, tools: [], toolChoice: 'auto' as const, identity: { maxTokens: 16 } };
    const { text = '' } = await providerLlm(provider).query(query, { signal });
    return { ok: true, ms: performance.now() - start, reply: masker.mask(lineOf(text)) };
  } catch (error) {
    const late = {
      code: 'timeout',
      message: 'The provider gave no answer in a minute.',
      hint: 'Check its address.',
    };
    return { ok: false, error: deadline.aborted ? late : masked(errorInfo(error), masker) };
  }
}
