/** The tables of information_schema, with MySQL's columns, made from the catalog whenever they are read. */

import { ColoError, unsupported } from '#shared/errors';
import { BIGINT, DATETIME, STRING, TINYINT, type Value } from '#shared/types';
import { bindView } from '../bind/bind-relation.ts';
import { type Context, nothingExpanded, type ResultColumn, type RowSet, rootContext } from '../bind/environment.ts';
import { originOf } from '../logical/column-origins.ts';
import type { ColumnShape, Table, View } from '../schema/model.ts';
import { sameName } from '../schema/names.ts';
import { columnRow, optionRows, partitionRows, propertyRows, type Row, tableRow } from './table-metadata.ts';
import { CHARSET, COLLATION, COLLATION_ID, initialValue, VARIABLES } from './variables.ts';

export const SYSTEM_DATABASE = 'information_schema';
const CATALOG = 'internal';

interface SystemTable {
  /** A name that ends in `#` is a number, and one that ends in `_time` a DATETIME, given in milliseconds. */
  readonly columns: string;
  /** Left out for what Colo has none of. Tools still ask for it. */
  readonly rows?: (context: Context) => Row[];
}

export const isSystemDatabase = (name: string | undefined): boolean => sameName(name ?? '', SYSTEM_DATABASE);

/** A view's types come from binding it. That reads no rows of system tables, which would bind it again. */
export function relationColumns(relation: Table | View, { environment }: Context): readonly ColumnShape[] {
  if (relation.kind === 'table') return relation.columns;
  const systemTable = (database: string, name: string): RowSet | undefined =>
    isSystemDatabase(database) ? { columns: systemColumns(name), rows: [] } : undefined;
  const plan = bindView(relation, rootContext({ ...environment, systemTable, expanded: nothingExpanded() }, undefined));
  return plan.output.map((column, index) => ({
    name: relation.columnNames[index]!,
    type: column.type.kind === 'null' ? TINYINT : column.type,
    isNullable: originOf(plan, column)?.isNullable ?? true,
    comment: relation.columnComments?.[index],
  }));
}

const perRelation =
  (rowsOf: (relation: Table | View, context: Context) => Row[]) =>
  (context: Context): Row[] => {
    const { catalog } = context.environment;
    return catalog.liveDatabases().flatMap(({ id, name }) =>
      catalog.relationsOf(id).flatMap((relation) =>
        rowsOf(relation, context).map((row) => ({
          table_catalog: CATALOG,
          table_schema: name,
          table_name: relation.name,
          ...row,
        })),
      ),
    );
  };

function columnRows(relation: Table | View, context: Context): Row[] {
  try {
    return relationColumns(relation, context).map((column, index) => columnRow(relation, column, index));
  } catch (error) {
    // A view whose table is gone must not hide the columns of everything else.
    if (error instanceof ColoError) return [];
    throw error;
  }
}

const TABLE_NAME = 'table_catalog table_schema table_name';
const CONSTRAINT_NAME = 'constraint_catalog constraint_schema constraint_name';
const TYPE = `data_type character_maximum_length# character_octet_length# numeric_precision# numeric_scale#
  datetime_precision# character_set_name collation_name`;
const PRIVILEGE = 'privilege_type is_grantable';

const variablesIn = (scope: 'session' | 'global'): SystemTable => ({
  columns: 'variable_name variable_value default_value changed',
  rows: ({ environment }) =>
    [...VARIABLES.keys()].sort().map((name) => {
      const [value, initial] = [environment.variable(scope, name).value, initialValue(environment.catalog, name)].map(
        String,
      );
      return {
        variable_name: name,
        variable_value: value,
        default_value: initial,
        changed: value === initial ? '0' : '1',
      };
    }),
});

const TABLES: Readonly<Record<string, SystemTable>> = {
  character_sets: {
    columns: 'character_set_name default_collate_name description maxlen#',
    rows: () => [
      { character_set_name: CHARSET, default_collate_name: COLLATION, description: 'UTF-8 Unicode', maxlen: 4 },
    ],
  },
  collations: {
    columns: 'collation_name character_set_name id# is_default is_compiled sortlen#',
    rows: () => [
      {
        collation_name: COLLATION,
        character_set_name: CHARSET,
        id: COLLATION_ID,
        is_default: 'Yes',
        is_compiled: 'Yes',
        sortlen: 1,
      },
    ],
  },
  column_privileges: { columns: `grantee ${TABLE_NAME} column_name ${PRIVILEGE}` },
  columns: {
    columns: `${TABLE_NAME} column_name ordinal_position# column_default is_nullable ${TYPE} column_type column_key extra
      privileges column_comment column_size# decimal_digits# generation_expression srs_id#`,
    rows: perRelation(columnRows),
  },
  engines: {
    columns: 'engine support comment transactions xa savepoints',
    rows: () => [
      {
        engine: 'Olap engine',
        support: 'YES',
        comment: 'Sorted Arrow rowsets',
        transactions: 'NO',
        xa: 'NO',
        savepoints: 'NO',
      },
    ],
  },
  events: { columns: 'event_catalog event_schema event_name definer event_definition event_type status event_comment' },
  global_variables: variablesIn('global'),
  key_column_usage: {
    columns: `${CONSTRAINT_NAME} ${TABLE_NAME} column_name ordinal_position# position_in_unique_constraint#
      referenced_table_schema referenced_table_name referenced_column_name`,
  },
  metadata_name_ids: {
    columns: 'catalog_id# catalog_name database_id# database_name table_id# table_name',
    rows: perRelation(({ id, databaseId }, { environment }) => [
      {
        catalog_id: 0,
        catalog_name: CATALOG,
        database_id: databaseId,
        database_name: environment.catalog.databases.get(databaseId)?.name,
        table_id: id,
      },
    ]),
  },
  parameters: {
    columns: `specific_catalog specific_schema specific_name ordinal_position# parameter_mode parameter_name ${TYPE}
      dtd_identifier routine_type`,
  },
  partitions: {
    columns: `partition_id# ${TABLE_NAME} partition_name subpartition_name partition_ordinal_position# subpartition_ordinal_position#
      partition_method subpartition_method partition_expression subpartition_expression partition_description table_rows#
      avg_row_length# data_length# max_data_length# index_length# data_free# create_time update_time check_time checksum#
      partition_comment nodegroup tablespace_name state replica_allocation replica_num# bucket_num# committed_version#
      visible_version# partition_key distribution`,
    rows: perRelation(partitionRows),
  },
  referential_constraints: {
    columns: `${CONSTRAINT_NAME} unique_constraint_catalog unique_constraint_schema unique_constraint_name match_option
      update_rule delete_rule table_name referenced_table_name`,
  },
  routines: {
    columns: `specific_name routine_catalog routine_schema routine_name routine_type ${TYPE} dtd_identifier routine_body
      routine_definition is_deterministic sql_data_access security_type created last_altered routine_comment definer`,
  },
  schema_privileges: { columns: `grantee table_catalog table_schema ${PRIVILEGE}` },
  schemata: {
    columns: 'catalog_name schema_name default_character_set_name default_collation_name sql_path',
    rows: ({ environment }) =>
      [{ name: SYSTEM_DATABASE }, ...environment.catalog.liveDatabases()].map(({ name }) => ({
        catalog_name: CATALOG,
        schema_name: name,
        default_character_set_name: CHARSET,
        default_collation_name: COLLATION,
      })),
  },
  session_variables: variablesIn('session'),
  statistics: {
    columns: `${TABLE_NAME} non_unique# index_schema index_name seq_in_index# column_name collation cardinality# sub_part#
      packed nullable index_type comment index_comment`,
  },
  table_constraints: { columns: `${CONSTRAINT_NAME} table_schema table_name constraint_type` },
  table_options: {
    columns: `${TABLE_NAME} table_model table_model_key distribute_key distribute_type buckets_num# partition_num#
      partition_method partition_expression partition_key`,
    rows: perRelation(optionRows),
  },
  table_properties: {
    columns: `${TABLE_NAME} property_name property_value`,
    rows: perRelation((relation, { environment }) => propertyRows(relation, environment.catalog)),
  },
  table_privileges: { columns: `grantee ${TABLE_NAME} ${PRIVILEGE}` },
  tables: {
    columns: `${TABLE_NAME} table_type engine version# row_format table_rows# avg_row_length# data_length# max_data_length#
      index_length# data_free# auto_increment# create_time update_time check_time table_collation checksum# create_options
      table_comment`,
    rows: perRelation((relation) => [tableRow(relation)]),
  },
  triggers: {
    columns: `trigger_catalog trigger_schema trigger_name event_manipulation event_object_catalog event_object_schema
      event_object_table action_order# action_statement action_timing created definer`,
  },
  user_privileges: { columns: `grantee table_catalog ${PRIVILEGE}` },
  views: {
    columns: `${TABLE_NAME} view_definition check_option is_updatable definer security_type character_set_client
      collation_connection`,
    rows: perRelation((relation) =>
      relation.kind === 'view' ? [{ view_definition: relation.text, check_option: 'NONE', is_updatable: 'NO' }] : [],
    ),
  },
};

export const SYSTEM_TABLE_NAMES = Object.keys(TABLES);

function findTable(name: string): SystemTable {
  if (!Object.hasOwn(TABLES, name.toLowerCase())) throw unsupported(`${SYSTEM_DATABASE}.${name}`);
  return TABLES[name.toLowerCase()]!;
}

export function systemColumns(name: string): ResultColumn[] {
  return findTable(name)
    .columns.split(/\s+/)
    .map((column) => ({
      name: column.replace('#', '').toUpperCase(),
      type: column.endsWith('#') ? BIGINT : column.endsWith('_time') ? DATETIME : STRING,
    }));
}

export function systemRows(name: string, context: Context): RowSet {
  const columns = systemColumns(name);
  const cellOf = (row: Row, { name, type }: ResultColumn): Value => {
    const cell = row[name.toLowerCase()] ?? null;
    if (typeof cell !== 'number') return cell;
    return type === DATETIME ? BigInt(Math.floor(cell / 1000)) * 1_000_000n : BigInt(cell);
  };
  const rows = findTable(name).rows?.(context) ?? [];
  return { columns, rows: rows.map((row) => columns.map((column) => cellOf(row, column))) };
}
