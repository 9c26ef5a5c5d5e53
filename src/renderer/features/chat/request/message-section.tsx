import { Waypoints } from 'lucide-react';
import { requestOf } from '../../../../model/asking/wire.ts';
import { summarizeRequest } from '../../../../model/requests/request.ts';
import { api } from '../../../app/api.ts';
import { useQuery } from '../../../app/use-query.ts';
import { Button } from '../../../ui/controls/button.tsx';
import { Section } from '../../../ui/section.tsx';
import { showRequest } from '../store.ts';

/** In a message's details: the request that it is part of, if any. */
export default function RequestOfMessage({ id }: { id: number }) {
  const { data: report } = useQuery(async () => {
    const request = requestOf((await api.messages.get({ id })).content);
    return request === undefined ? undefined : api.requests.get({ id: request });
  }, [id]);
  if (!report) return null;
  const open = (
    <Button small icon={Waypoints} onClick={() => showRequest(report.id)}>
      Open
    </Button>
  );
  return (
    <Section title="Part of a request" actions={open}>
      <p className="truncate">{report.line}</p>
      <p className="small muted">{summarizeRequest(report)}</p>
    </Section>
  );
}
