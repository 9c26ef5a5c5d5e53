import { RotateCw } from 'lucide-react';
import { api } from '../../app/api.ts';
import { useQuery } from '../../app/use-query.ts';
import { Badge } from '../../ui/controls/badge.tsx';
import { Button } from '../../ui/controls/button.tsx';
import { ErrorNotice, TextWithCode, toneIcons } from '../../ui/feedback/notice.tsx';

const levels = {
  ok: ['success', 'OK'],
  warning: ['warning', 'Warning'],
  error: ['danger', 'Error'],
} as const;

export default function DoctorPage() {
  const { data, error, loading, reload } = useQuery((options) => api.agents.doctor(undefined, options), []);
  return (
    <div className="stack">
      <div className="row">
        <p className="muted grow">
          What agents need of this machine, as <code>conclave doctor</code> reports it.
        </p>
        <Button small icon={RotateCw} busy={loading} onClick={reload}>
          Check again
        </Button>
      </div>
      <ErrorNotice error={error} />
      <table className="table agents-doctor" aria-label="Checks">
        <tbody>
          {data?.map(({ subject, level, message, hint }) => {
            const [tone, word] = levels[level];
            return (
              <tr key={subject + message}>
                <th scope="row">{subject}</th>
                <td>
                  <Badge tone={tone} icon={toneIcons[tone]}>
                    {word}
                  </Badge>
                </td>
                <td>
                  {message}
                  <p className="muted">{hint && <TextWithCode text={hint} />}</p>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
