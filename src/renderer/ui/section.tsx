import { Fragment, type ReactNode } from 'react';

/** A titled part of the details pane. */
export function Section({
  title,
  actions,
  children,
}: {
  title: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <section className="section">
      <div className="row">
        <h3 className="grow row">{title}</h3>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** Names and their values. One that is undefined or false is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
