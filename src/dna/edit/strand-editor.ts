import { type Files, fileText, type StrandDna } from '../genome.ts';
import { unindented } from '../parse/indentation.ts';
import { contains, type Span, type Syntax, spansWithin } from '../parse/syntax.ts';
import { type Analysis, analyse, type ParsedGene } from '../read/analyse.ts';
import { applyEdits, disjoint, spanShifter, type TextEdit } from './text.ts';

interface Place extends Span {
  path: string;
}

/**
 * A strand being edited. It follows each gene through the edits by its place in the text, so that a gene
 * keeps its id when its function is renamed or an earlier one is dropped.
 */
export class StrandEditor {
  analysis: Analysis;
  /** The genes, by the id that each had when it was first seen. One that an edit has broken is absent. */
  genes = new Map<string, ParsedGene>();
  readonly #places = new Map<string, Place>();
  #marks: Place[] = [];

  constructor(source: StrandDna) {
    this.analysis = analyse(source);
    this.#locate();
  }

  get source(): StrandDna {
    return this.analysis.source;
  }

  /** The text where a gene was, whether or not it still parses. */
  textAt(id: string): string {
    const place = this.#places.get(id);
    if (!place) return '';
    return unindented({ path: place.path, text: fileText(this.source.files, place.path) ?? '' }, place);
  }

  /** The id of the gene whose text holds `node`. */
  geneAt(path: string, node: Syntax): string | undefined {
    for (const [id, place] of this.#places) {
      const definition = this.genes.get(id)?.registration.definition;
      if (place.path === path && (contains(place, node) || (definition && contains(definition, node))))
        return id;
    }
    return undefined;
  }

  /** Remembers a span, and follows it through later edits. */
  mark(path: string, { start, end }: Span): void {
    this.#marks.push({ path, start, end });
  }

  isMarked(path: string, { start, end }: Span): boolean {
    return this.#marks.some((mark) => mark.path === path && mark.start === start && mark.end === end);
  }

  forget(id: string): void {
    this.#places.delete(id);
    this.genes.delete(id);
  }

  /** Equal edits are made once, since two genes may ask for the same import. */
  edit(edits: TextEdit[]): void {
    if (edits.length === 0) return;
    const distinct = new Map(edits.map((edit) => [JSON.stringify(edit), edit]));
    const files = new Map(this.source.files);
    for (const [path, inFile] of Map.groupBy(distinct.values(), (edit) => edit.path)) {
      const applied = disjoint(inFile);
      files.set(path, applyEdits(fileText(files, path) ?? '', applied));
      const shifted = spanShifter(applied);
      for (const [id, place] of this.#places) {
        if (place.path === path) this.#places.set(id, { path, ...shifted(place) });
      }
      this.#marks = this.#marks.map((mark) => (mark.path === path ? { path, ...shifted(mark) } : mark));
    }
    this.setFiles(files);
  }

  /** Replaces the files without moving the genes' places, so only files with no genes in them may differ. */
  setFiles(files: Files): void {
    if (files === this.source.files) return;
    this.analysis = analyse({ ...this.source, files });
    this.#locate();
  }

  #locate(): void {
    const free = new Set(this.analysis.genes);
    this.genes = new Map();
    const claim = (id: string, gene: ParsedGene) => {
      const { start, end } = gene.registration.statement;
      this.genes.set(id, gene);
      if (!this.#places.has(id)) this.#places.set(id, { path: gene.file.path, start, end });
      free.delete(gene);
    };
    const calls = Map.groupBy(
      this.analysis.genes
        .map((gene) => ({ gene, start: gene.registration.call.start, end: gene.registration.call.end }))
        .sort((a, b) => a.start - b.start),
      ({ gene }) => gene.file.path,
    );
    const order = new Map(this.analysis.genes.map((gene, index) => [gene, index]));
    for (const [id, place] of this.#places) {
      const there = spansWithin(calls.get(place.path) ?? [], place)
        .map(({ gene }) => gene)
        .filter((gene) => free.has(gene))
        .sort((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0));
      const gene = there.find(({ shape }) => shape.name === id) ?? there[0];
      if (gene) claim(id, gene);
    }
    for (const gene of free) {
      let { id } = gene.shape;
      while (this.#places.has(id)) id += '+';
      claim(id, gene);
    }
  }
}
