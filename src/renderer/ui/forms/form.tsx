import { Search } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';

interface FieldProps {
  label: string;
  hint?: ReactNode;
  error?: string;
  /** One control. */
  children: ReactNode;
}

export function Field({ label, hint, error, children }: FieldProps) {
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label>
        <span className="field-label">{label}</span>
        {children}
      </label>
      {error ? (
        <span className="small field-error">{error}</span>
      ) : (
        hint && <span className="small muted">{hint}</span>
      )}
    </div>
  );
}

/** A control's props, where `onChange` takes the value in place of the event. */
type Control<Tag extends 'input' | 'textarea' | 'select', Value> = Omit<ComponentProps<Tag>, 'onChange'> & {
  onChange?(value: Value): void;
};

export function Input({ onChange, className = '', ...rest }: Control<'input', string>) {
  return (
    <input
      spellCheck={false}
      {...rest}
      className={`input ${className}`}
      onChange={(event) => onChange?.(event.target.value)}
    />
  );
}

export function TextArea({ onChange, className = '', ...rest }: Control<'textarea', string>) {
  return (
    <textarea
      spellCheck={false}
      {...rest}
      className={`input ${className}`}
      onChange={(event) => onChange?.(event.target.value)}
    />
  );
}

/** A view's filter: `/` focuses it. */
export function SearchInput({ label, ...rest }: Control<'input', string> & { label: string }) {
  return (
    <span className="search-input">
      <Search />
      <Input type="search" aria-label={label} placeholder={label} {...rest} />
    </span>
  );
}

interface SelectProps<Value extends string> extends Control<'select', Value> {
  value: Value;
  options: readonly (Value | { value: Value; label: string })[];
}

export function Select<Value extends string>({
  options,
  onChange,
  className = '',
  ...rest
}: SelectProps<Value>) {
  return (
    <select
      {...rest}
      className={`input ${className}`}
      onChange={(event) => onChange?.(event.target.value as Value)}
    >
      {options.map((option) => {
        const { value, label } = typeof option === 'string' ? { value: option, label: option } : option;
        return (
          <option key={value} value={value}>
            {label}
          </option>
        );
      })}
    </select>
  );
}

export function Checkbox({
  label,
  hint,
  onChange,
  ...rest
}: Control<'input', boolean> & { label: ReactNode; hint?: ReactNode }) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...rest} onChange={(event) => onChange?.(event.target.checked)} />
      <span>
        {label}
        {hint && <span className="small muted">{hint}</span>}
      </span>
    </label>
  );
}
