import { Component, type ReactNode, Suspense } from 'react';
import { type ErrorInfo, errorInfo } from '../../../base/errors.ts';
import { Button } from '../controls/button.tsx';
import { ErrorNotice, Loading } from './notice.tsx';

/** Shows a spinner while a lazy component loads, and an error in its place if it throws. */
export class Boundary extends Component<{ children: ReactNode }, { error?: ErrorInfo }> {
  override state: { error?: ErrorInfo } = {};

  static getDerivedStateFromError(error: unknown) {
    return {
      error: { ...errorInfo(error), hint: 'Only this part of the window failed. Agents keep running.' },
    };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
    const retry = (
      <Button small onClick={() => this.setState({ error: undefined })}>
        Try again
      </Button>
    );
    return <ErrorNotice banner error={error} actions={retry} />;
  }
}
