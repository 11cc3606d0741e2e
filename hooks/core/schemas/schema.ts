// Typed JSON schemas. A validation package costs more at each start than all other dependencies together.
import { isObject, parseJsonObject } from '../../lib/json.ts'

/** A type guard for a parsed JSON value. */
export type Schema<T> = (value: unknown) => value is T
export type Infer<S> = S extends Schema<infer T> ? T : never

type Fields = Record<string, Schema<unknown>>
type OptionalKey<F> = { [Key in keyof F]: undefined extends Infer<F[Key]> ? Key : never }[keyof F]
type InferObject<F> = { readonly [Key in Exclude<keyof F, OptionalKey<F>>]: Infer<F[Key]> } & {
  readonly [Key in OptionalKey<F>]?: Infer<F[Key]>
}

export const isString = (value: unknown): value is string => typeof value === 'string'
export const isNumber = (value: unknown): value is number => typeof value === 'number'
export const isBoolean = (value: unknown): value is boolean => typeof value === 'boolean'
/** Accepts epoch milliseconds that `Date` can format. */
export const isTimestamp = (value: unknown): value is number => isNumber(value) && value >= 0 && value < 1e14

export function optional<T>(schema: Schema<T>): Schema<T | undefined> {
  return (value): value is T | undefined => value === undefined || schema(value)
}

export const isOptionalString = optional(isString)
export const isOptionalBoolean = optional(isBoolean)

export function literal<const T>(...values: T[]): Schema<T> {
  return (value): value is T => values.includes(value as T)
}

export function array<T>(schema: Schema<T>): Schema<readonly T[]> {
  return (value): value is T[] => Array.isArray(value) && value.every(schema)
}

export const isStringArray = array(isString)
export const isStringRecord = (value: unknown): value is Record<string, string> =>
  isObject(value) && isStringArray(Object.values(value))

/** Accepts unknown keys, so that a field added by a later release survives a rewrite. */
export function object<F extends Fields>(fields: F): Schema<InferObject<F>> {
  const keys = Object.keys(fields)
  return (value): value is InferObject<F> => isObject(value) && keys.every(key => fields[key]?.(value[key]))
}

/** Returns undefined if `json` is absent, is not a JSON object or does not match `schema`. */
export function parseJson<T>(schema: Schema<T>, json = ''): T | undefined {
  const value = parseJsonObject(json)
  return schema(value) ? value : undefined
}
