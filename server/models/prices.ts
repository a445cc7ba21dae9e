import type { Tokens } from '../store/usage.ts';
import { BUILTIN_URL, DEFAULT_WINDOW } from './builtin/provider.ts';
import type { Route } from './providers.ts';

export interface Tariff {
  /** US dollars, or null when the price is unknown. */
  cost(tokens: Tokens): number | null;
  contextWindow?: number;
}

/** The user's own figures come first, then the bundled catalogue. Nothing is fetched. */
export async function findTariff(route: Route): Promise<Tariff> {
  const { price } = route.settings;
  if (route.baseUrl === BUILTIN_URL) return { cost: () => 0, contextWindow: DEFAULT_WINDOW };
  const listed = route.local ? undefined : await fromCatalogue(route);
  if (!price) return listed ?? { cost: () => (route.local ? 0 : null) };
  return {
    contextWindow: listed?.contextWindow,
    cost: ({ input, cached, cacheWrites = 0, output }) =>
      ((input - cached - cacheWrites) * price.input +
        cached * (price.cached_input ?? price.input) +
        cacheWrites * (price.cache_write ?? price.input) +
        output * price.output) /
      1e6,
  };
}

async function fromCatalogue({ baseUrl, model }: Route): Promise<Tariff | undefined> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  // Behind a gateway only the model's name tells who makes it.
  for (const options of [{ providerApiUrl: baseUrl }, {}]) {
    const quote = ({ input, cached, cacheWrites = 0, output }: Tokens) =>
      calcPrice(
        { input_tokens: input, cache_read_tokens: cached, cache_write_tokens: cacheWrites, output_tokens: output },
        model,
        options,
      );
    const entry = quote({ input: 0, cached: 0, output: 0 });
    if (entry)
      return { contextWindow: entry.model.context_window, cost: (tokens) => quote(tokens)?.total_price ?? null };
  }
  return undefined;
}

export const isPriced = (tariff: Tariff) => tariff.cost({ input: 1, cached: 0, output: 0 }) !== null;

/** In flow style, because a dotted key would be ambiguous for a name such as gpt-5.1. */
export function priceAdvice(model: string): string {
  const setting = `models: { ${JSON.stringify(model)}: { price: { input: 3, output: 15 } } }`;
  return `Give its dollars per million tokens in config.yaml, as in \`${setting}\`.`;
}

export function formatCost(cost: number | null): string {
  if (cost === null) return 'unknown';
  return `$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}
