import type { LlmAgentView } from '../../../../model/dna/llm-genes.ts';
import type { PricedModel } from '../../../../model/dna/models.ts';
import type { Price } from '../../../../model/llm/providers.ts';
import { api } from '../../../app/api.ts';
import { useViewActive } from '../../../app/navigation.ts';
import { useQuery } from '../../../app/use-query.ts';

const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 3 });

/** The price of a million tokens. */
export const describePrice = ({ input, output }: Price): string =>
  `${dollars.format(input)} in, ${dollars.format(output)} out`;

/** The model that an agent would get with these names, and its price. Undefined until that is known. */
export function usePrice(
  agent: LlmAgentView | false,
  model?: string,
  provider?: string,
): PricedModel | undefined {
  const asked = agent && { model, provider, vendor: agent.vendor ?? undefined };
  const { data, loading } = useQuery(
    async () => (asked ? api.dna.priceOf(asked) : undefined),
    [JSON.stringify(asked), useViewActive()],
  );
  return loading ? undefined : data;
}
