interface Definition {
  indexed?: Record<string, string>;
}
interface InstanceSummary {
  indexed?: Record<string, string[]>;
}
interface EffectSummary extends Effect {
  workflow: string;
  key: string;
}
interface SearchHit {
  type: string;
  exact: boolean;
  workflow: string;
  key: string;
  index: string | null;
  id: string | null;
  state: string | null;
  status: string;
}
interface SearchResult {
  items: SearchHit[];
  more: boolean;
  indexing: string[];
  skipped_events: boolean;
}
