// Claude Code loads every file as an ES module. These globals emulate CommonJS while picomatch and shell-quote load.
export const exported = []

globalThis.exports = {}
globalThis.module = {
  set exports(value) {
    exported.push(value)
  },
}
globalThis.require = name => {
  const [constants, scan, parse] = exported
  return { './constants': constants, './utils': globalThis.exports, './scan': scan, './parse': parse }[name]
}
