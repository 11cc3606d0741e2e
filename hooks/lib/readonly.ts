/** Makes every property of `T` readonly, recursively. */
export type DeepReadonly<T> = T extends (...args: never) => unknown
  ? T
  : { readonly [Key in keyof T]: DeepReadonly<T[Key]> }
