/** An image at an address is only named: fetching it would tell that server what is being read. */
export function Images({ urls, label }: { urls: (string | undefined)[]; label: string }) {
  return [...new Set(urls)].map((url) =>
    url?.startsWith('data:image/') ? (
      <img key={url} className="loom-screenshot" src={url} alt={label} />
    ) : (
      url && (
        <p key={url} className="muted small truncate">
          Image at {url}
        </p>
      )
    ),
  );
}
