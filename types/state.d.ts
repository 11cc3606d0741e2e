declare module 'claude-code' {
  interface PluginState {
    nowband: { answered: string; anchor: string; words: unknown }
  }
}
