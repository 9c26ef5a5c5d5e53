import type { ScopeRules } from './scope.ts';
import { inside, type Syntax } from './syntax.ts';

export const FUNCTION_EXPRESSIONS = ['function_expression', 'generator_function', 'arrow_function'];
const DECLARATIONS = [
  'variable_declarator',
  'function_declaration',
  'function_signature',
  'generator_function_declaration',
  'class_declaration',
  'abstract_class_declaration',
  'class',
  'enum_declaration',
  ...FUNCTION_EXPRESSIONS,
];
const TYPES = ['type_annotation', 'type_arguments', 'type_alias_declaration', 'interface_declaration'];

function isTarget({ parent, field }: Syntax): boolean {
  if (!parent) return false;
  if (parent.type.endsWith('_pattern')) return field !== 'right' && field !== 'key' && isTarget(parent);
  return (
    field === 'pattern' ||
    field === 'parameter' ||
    (field === 'name' && DECLARATIONS.includes(parent.type)) ||
    (field === 'left' && parent.type === 'for_in_statement')
  );
}

export const typescriptScopes: ScopeRules = {
  scopes: [
    'function_declaration',
    'generator_function_declaration',
    'method_definition',
    'function_type',
    ...FUNCTION_EXPRESSIONS,
  ],
  assignment: { type: 'variable_declarator', name: 'name', value: 'value' },
  role(node) {
    const { type, parent, field } = node;
    if (type === 'shorthand_property_identifier') return 'reference';
    if (type === 'type_identifier') return isTarget(node) ? 'binding' : undefined;
    if (type !== 'identifier' && type !== 'shorthand_property_identifier_pattern') return undefined;
    if (inside(node, 'import_statement')) return parent?.children.at(-1) === node ? 'binding' : undefined;
    const exportsOther = parent?.type === 'export_specifier' || parent?.type === 'namespace_export';
    if (inside(node, ...TYPES, 'nested_type_identifier') || exportsOther || field === 'alias')
      return undefined;
    return isTarget(node) ? 'binding' : 'reference';
  },
};
