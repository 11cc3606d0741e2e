import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'
import type { LaunchOptions } from './claude.ts'

type StreamEvent = { type: string; subtype?: string; result?: string; text?: string; user_message_uuid?: string }

const STREAM_ARGS = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose']

/** A Claude Code process without a terminal that accepts multiple prompts. */
export class HeadlessSession {
  /** The log lines and toasts that plugins showed to the user. */
  readonly notices: string[] = []
  private child: ChildProcessWithoutNullStreams
  private pendingRequests = new Map<string, { resolve(result: string): void; reject(error: Error): void }>()
  private stderr = ''
  private exited: Promise<void>

  constructor({ binary, args, cwd, env }: LaunchOptions) {
    this.child = spawn(binary, [...STREAM_ARGS, ...args], { cwd, env })
    this.exited = new Promise(resolve => this.child.on('close', () => resolve()))
    this.child.on('close', () => {
      for (const { reject } of this.pendingRequests.values()) reject(new Error(`Claude Code exited: ${this.stderr}`))
    })
    this.child.stderr.on('data', chunk => {
      this.stderr += chunk
    })
    this.child.stdin.on('error', error => {
      this.stderr += error.message
    })
    createInterface({ input: this.child.stdout }).on('line', line => {
      if (line.endsWith('}')) this.handleEvent(JSON.parse(line))
    })
  }

  get pid(): number {
    return this.child.pid ?? 0
  }

  /** Sends a prompt or a command, and returns the answer without the host's `nowband: ` prefix. */
  send(content: string): Promise<string> {
    const uuid = randomUUID()
    this.child.stdin.write(`${JSON.stringify({ type: 'user', uuid, message: { role: 'user', content } })}\n`)
    return new Promise((resolve, reject) => this.pendingRequests.set(uuid, { resolve, reject }))
  }

  async sendJson(command: string) {
    return JSON.parse(await this.send(`${command} --json`))
  }

  interrupt(): void {
    const request = { type: 'control_request', request_id: randomUUID(), request: { subtype: 'interrupt' } }
    this.child.stdin.write(`${JSON.stringify(request)}\n`)
  }

  end(): Promise<void> {
    this.child.stdin.end()
    return this.exited
  }

  /** Suspends the process with SIGSTOP, to simulate system sleep or Ctrl-Z. Returns a function that resumes it. */
  suspend(): () => void {
    this.child.kill('SIGSTOP')
    return () => this.child.kill('SIGCONT')
  }

  kill(): Promise<void> {
    this.child.kill('SIGKILL')
    return this.exited
  }

  private handleEvent(event: StreamEvent): void {
    if (event.subtype === 'ui_log' || event.subtype === 'ui_toast') this.notices.push(event.text ?? '')
    if (event.type !== 'result') return
    const uuid = event.user_message_uuid ?? ''
    this.pendingRequests.get(uuid)?.resolve((event.result ?? '').replace(/^nowband: /, ''))
    this.pendingRequests.delete(uuid)
  }
}
