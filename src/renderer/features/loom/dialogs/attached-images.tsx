import { ImagePlus, X } from 'lucide-react';
import { useRef } from 'react';
import { imageTypes, imageUrl } from '../../../../base/images.ts';
import { Button, IconButton } from '../../../ui/controls/button.tsx';
import { attempt } from '../../../ui/feedback/toast.tsx';
import { useCastImages } from './cast-form.ts';

/** Adds the files to the cast's images. One that no model could be sent is named in a toast. */
export function attachImages(files: Iterable<File>): void {
  for (const file of files)
    void attempt(async () => {
      const url = imageUrl(new Uint8Array(await file.arrayBuffer()), file.name);
      useCastImages.setState(({ images }) => ({
        images: [...images.filter((other) => other.url !== url), { name: file.name, url }],
      }));
    });
}

export function AttachedImages() {
  const { images } = useCastImages();
  const picker = useRef<HTMLInputElement>(null);
  const remove = (url: string) =>
    useCastImages.setState({ images: images.filter((other) => other.url !== url) });
  return (
    <div className="row wrap">
      <Button small variant="ghost" icon={ImagePlus} onClick={() => picker.current?.click()}>
        Attach images
      </Button>
      <input
        ref={picker}
        type="file"
        hidden
        multiple
        accept={imageTypes.join()}
        aria-label="Images"
        onChange={({ currentTarget }) => {
          attachImages([...(currentTarget.files ?? [])]);
          // Choosing the same file again, after removing it, must count as a change.
          currentTarget.value = '';
        }}
      />
      {images.map(({ name, url }) => (
        <span key={url} className="loom-attached row">
          <img src={url} alt="" />
          <span className="small truncate">{name}</span>
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => remove(url)} />
        </span>
      ))}
    </div>
  );
}
