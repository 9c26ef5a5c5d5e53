import { useState } from 'react';
import type { JoinRequest } from '../../../model/cluster.ts';
import { localApi } from '../../app/api.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Field, Input } from '../../ui/form.tsx';
import { closeDialog, useCluster } from './store.ts';

export function JoinDialog() {
  const status = useCluster((cluster) => cluster.status);
  const [request, setRequest] = useState<JoinRequest>({ url: '', ...status?.saved });
  const field = (key: keyof JoinRequest) => ({
    value: request[key] ?? '',
    onChange: (value: string) => setRequest({ ...request, [key]: value || undefined }),
  });
  return (
    <FormDialog
      title="Join a cluster"
      verb="Join"
      disabled={!request.url?.trim()}
      action={() => localApi.cluster.join(request)}
      onClose={closeDialog}
    >
      <Field
        label="NATS server"
        hint="Write tls:// for TLS. Its other users see the messages of this host's agents."
      >
        <Input className="mono" placeholder="nats://hub:4222" {...field('url')} />
      </Field>
      <Field label="This host's name">
        <Input placeholder={status?.name} {...field('name')} />
      </Field>
      <div className="row">
        <Field label="User">
          <Input autoComplete="off" placeholder="None" {...field('user')} />
        </Field>
        <Field label="Password, or NATS's token">
          <Input type="password" autoComplete="off" placeholder="None" {...field('password')} />
        </Field>
      </div>
      <details className="cluster-files">
        <summary>Credentials file and certificates</summary>
        <div>
          <Field label="Credentials file">
            <Input className="mono" placeholder="user.creds" {...field('credsFile')} />
          </Field>
          <Field label="Certificate authority">
            <Input className="mono" placeholder="ca.pem" {...field('caFile')} />
          </Field>
          <Field label="This host's certificate">
            <Input className="mono" placeholder="cert.pem" {...field('certFile')} />
          </Field>
          <Field label="Its key">
            <Input className="mono" placeholder="key.pem" {...field('keyFile')} />
          </Field>
        </div>
        <p className="small muted">Paths start from the workspace's folder.</p>
      </details>
    </FormDialog>
  );
}
