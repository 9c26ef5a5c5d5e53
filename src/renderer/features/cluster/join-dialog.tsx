import { HostName, type JoinRequest } from '../../../model/cluster.ts';
import { localApi } from '../../app/api.ts';
import { FormDialog } from '../../ui/dialog.tsx';
import { Field, Input } from '../../ui/forms/form.tsx';
import { useForm } from '../../ui/forms/use-form.ts';
import { closeClusterDialog, useCluster } from './store.ts';

export function JoinDialog() {
  const status = useCluster((cluster) => cluster.status);
  // The server's address may hold a password too.
  const form = useForm<Partial<JoinRequest>>(
    'join-cluster',
    { ...status?.saved },
    { secret: ['url', 'password'] },
  );
  const request = form.values;
  const { url = '' } = request;
  const nameError = HostName.optional().safeParse(request.name).error?.issues[0]?.message;
  const field = (key: keyof JoinRequest) => ({
    value: request[key] ?? '',
    onChange: (value: string) => form.set({ [key]: value || undefined }),
  });
  return (
    <FormDialog
      title="Join a cluster"
      verb="Join"
      disabled={!url.trim() || nameError !== undefined}
      form={form}
      action={() => localApi.cluster.join({ ...request, url })}
      onClose={closeClusterDialog}
    >
      <Field
        label="NATS server"
        hint="Write tls:// for TLS. Anyone else on that server can read your agents' messages."
      >
        <Input className="mono" placeholder="nats://hub:4222" {...field('url')} />
      </Field>
      <Field label="This host's name" hint="The other hosts know it by this." error={nameError}>
        <Input placeholder={status?.name} aria-invalid={nameError !== undefined} {...field('name')} />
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
