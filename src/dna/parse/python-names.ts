import type { ScopeRules } from './scope.ts';
import { inside, type Syntax } from './syntax.ts';

const PATTERNS = [
  'pattern_list',
  'tuple_pattern',
  'list_pattern',
  'list_splat_pattern',
  'dictionary_splat_pattern',
  'typed_parameter',
  'tuple',
  'list',
];
const BINDS_ALL = ['parameters', 'lambda_parameters', 'as_pattern_target', 'splat_pattern'];
const BINDS_LEFT = ['assignment', 'for_statement', 'for_in_clause'];
const BINDS_NAME = [
  'function_definition',
  'class_definition',
  'default_parameter',
  'typed_default_parameter',
  'named_expression',
];

function isTarget(node: Syntax): boolean {
  const { parent, field } = node;
  if (!parent) return false;
  if (PATTERNS.includes(parent.type)) return isTarget(parent);
  return (
    BINDS_ALL.includes(parent.type) ||
    (field === 'left' && BINDS_LEFT.includes(parent.type)) ||
    (field === 'name' && BINDS_NAME.includes(parent.type))
  );
}

export const pythonScopes: ScopeRules = {
  scopes: [
    'function_definition',
    'class_definition',
    'lambda',
    'list_comprehension',
    'set_comprehension',
    'dictionary_comprehension',
    'generator_expression',
  ],
  assignment: { type: 'assignment', name: 'left', value: 'right' },
  role(node) {
    const { parent, field } = node;
    if (node.type !== 'identifier' || !parent) return undefined;
    const first = parent.children[0] === node;
    if (field === 'attribute' || (field === 'name' && parent.type === 'keyword_argument')) return undefined;
    if (parent.type === 'global_statement') return 'global';
    if (inside(node, 'import_statement', 'import_from_statement', 'future_import_statement')) {
      const imported = first && parent.field === 'name' && parent.parent?.type !== 'aliased_import';
      return field === 'alias' || imported ? 'binding' : undefined;
    }
    if (inside(node, 'case_pattern')) {
      if (parent.type === 'keyword_pattern' || (parent.type === 'dotted_name' && !first)) return undefined;
      const dotted = parent.type === 'dotted_name' && parent.children.length > 1;
      return dotted || parent.parent?.type === 'class_pattern' ? 'reference' : 'binding';
    }
    const declaresType = inside(node, 'type_parameter')?.field === 'type_parameters';
    const aliasesType = parent.field === 'left' && parent.parent?.type === 'type_alias_statement';
    return isTarget(node) || declaresType || aliasesType ? 'binding' : 'reference';
  },
};
