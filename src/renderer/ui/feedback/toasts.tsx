import { X } from 'lucide-react';
import { Button, IconButton, Unprompted } from '../controls/button.tsx';
import { TextWithCode, toneIcons } from './notice.tsx';
import { attempt, dismissToast, useToasts } from './toast.tsx';

export function Toasts() {
  const toasts = useToasts((state) => state.toasts);
  return (
    <section className="toasts stack" aria-label="Notifications" aria-live="polite">
      {toasts.map((each) => {
        const { text, tone, action } = each;
        const Icon = toneIcons[tone];
        const act = () => {
          dismissToast(each);
          void attempt(() => action?.run());
        };
        return (
          <div key={text} className="toast row" data-tone={tone}>
            <Icon />
            <span className="grow">
              <TextWithCode text={text} />
            </span>
            {action && (
              <Unprompted>
                <Button small onClick={act}>
                  {action.label}
                </Button>
              </Unprompted>
            )}
            <IconButton small icon={X} label="Dismiss" onClick={() => dismissToast(each)} />
          </div>
        );
      })}
    </section>
  );
}
