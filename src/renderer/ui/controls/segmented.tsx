import type { LucideIcon } from 'lucide-react';
import { ToggleGroup } from 'radix-ui';

interface SegmentedProps<Value extends string> {
  label: string;
  value: Value;
  options: readonly { value: Value; label: string; icon?: LucideIcon }[];
  onChange(value: NoInfer<Value>): void;
}

/** One of a few choices, all in view. Each has the role `radio`. */
export function Segmented<Value extends string>({ label, value, options, onChange }: SegmentedProps<Value>) {
  return (
    <ToggleGroup.Root
      type="single"
      className="segmented"
      aria-label={label}
      value={value}
      onValueChange={(next) => next && onChange(next as Value)}
    >
      {options.map(({ icon: Icon, ...option }) => (
        <ToggleGroup.Item key={option.value} value={option.value}>
          {Icon && <Icon />}
          {option.label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}
