import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'

type ContentBlock = { type: string; text?: string; content?: string | ContentBlock[] }
type Message = { role: string; content: string | ContentBlock[] }
type RequestBody = { messages: Message[]; model: string; stream?: boolean; tools?: { name: string }[] }

export type ToolUse = { tool: string; input: Record<string, unknown> }
export type Reply = {
  text?: string
  tool?: string
  input?: Record<string, unknown>
  /** The input token count that this reply reports. */
  tokens?: number
  status?: number
  /** Delays the reply until this promise resolves. */
  after?: Promise<unknown>
}

export type ModelRequest = {
  body: RequestBody
  kind: 'turn' | 'note' | 'summary' | 'aside'
  /** The whole conversation as text. */
  text: string
  /** The text that follows the last assistant message. */
  latest: string
}

type ScriptStep = Reply | ((request: ModelRequest) => Reply)

export const SCRIPTED_NOTE = `## Done this session
- Added the retry loop.

## Dead ends
- A fixed delay overloaded the server.

## Next steps
1. Add jitter to the backoff.
2. Run the retry tests.
`

function extractText(content: string | ContentBlock[] | undefined): string {
  if (typeof content === 'string') return content
  return (content ?? []).map(block => block.text ?? extractText(block.content)).join('\n')
}

function parseRequest(body: RequestBody): ModelRequest {
  const texts = body.messages.map(message => extractText(message.content))
  const latest = texts.slice(body.messages.findLastIndex(message => message.role === 'assistant') + 1).join('\n')
  return { body, kind: classifyRequest(body, latest), text: texts.join('\n'), latest }
}

function classifyRequest(body: RequestBody, latest: string): ModelRequest['kind'] {
  if (latest.includes('Answer in Markdown only')) return 'note'
  if (latest.includes('Respond with TEXT ONLY')) return 'summary'
  return body.tools?.length ? 'turn' : 'aside'
}

/**
 * A loopback model server that replies from a script and records every request. Its summaries preserve no
 * content.
 */
export class ScriptedModel {
  requests: ModelRequest[] = []
  tokens = 20_000
  note: Reply = { text: SCRIPTED_NOTE }
  /** A reply that this returns takes precedence over the script. */
  intercept: (request: ModelRequest) => Reply | undefined = () => undefined
  /** A review selects the sentences that contain one of these strings. If undefined, the review is not answered. */
  reviewSelections: string[] | undefined
  /** If true, each response reports its input as cached for an hour. */
  reportsCacheUsage = false
  recordsRequests = true
  private script: ScriptStep[] = []
  private responseCount = 0
  private server = createServer(async (request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url ?? '')) return void response.writeHead(404).end('{}')
    // A host that is killed mid-request closes the connection, so no response is sent.
    const body = await json(request).catch(() => undefined)
    if (body) await this.sendResponse(parseRequest(body as RequestBody), response)
  })

  async listen(): Promise<this> {
    await new Promise<void>(resolve => this.server.listen(0, '127.0.0.1', resolve))
    return this
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`
  }

  get turns(): ModelRequest[] {
    return this.requests.filter(request => request.kind === 'turn')
  }

  get lastRequest(): ModelRequest {
    const request = this.turns.at(-1)
    if (!request) throw new Error('The model has received no request')
    return request
  }

  /** Queues the next replies of the main conversation. When the queue is empty, the reply is "Done." */
  queueReplies(...replies: ScriptStep[]): void {
    this.script.push(...replies)
  }

  close(): void {
    this.server.closeAllConnections()
    this.server.close()
  }

  private buildReviewAnswer({ latest }: ModelRequest): string {
    const { reviewSelections } = this
    const numberedSentences = [...latest.matchAll(/\[\d+\] [^[\n]+/g)].map(([sentence]) => `- ${sentence}`)
    if (!reviewSelections || numberedSentences.length === 0) return ''
    const selectedSentences = numberedSentences.filter(sentence =>
      reviewSelections.some(part => sentence.includes(part)),
    )
    return `\n\n## Standing instructions\n${selectedSentences.join('\n') || 'none'}\n`
  }

  private selectReply(request: ModelRequest): Reply {
    if (request.kind === 'note')
      return { ...this.note, text: `${this.note.text ?? ''}${this.buildReviewAnswer(request)}` }
    if (request.kind === 'summary') {
      this.tokens = 20_000
      return { text: `<summary>Some work happened.${this.buildReviewAnswer(request)}</summary>` }
    }
    const step = request.kind === 'aside' ? { text: 'An aside.' } : (this.script.shift() ?? {})
    return typeof step === 'function' ? step(request) : step
  }

  private async sendResponse(request: ModelRequest, response: ServerResponse): Promise<void> {
    if (this.recordsRequests) this.requests.push(request)
    const reply = this.intercept(request) ?? this.selectReply(request)
    await reply.after
    if (reply.status) {
      const error = { type: 'error', error: { type: 'invalid_request_error', message: 'Scripted failure' } }
      return void response.writeHead(reply.status, { 'content-type': 'application/json' }).end(JSON.stringify(error))
    }
    const id = `${process.pid}_${++this.responseCount}`
    const tokens = reply.tokens ?? this.tokens
    const cacheUsage = { cache_creation_input_tokens: tokens, cache_creation: { ephemeral_1h_input_tokens: tokens } }
    const usage = {
      output_tokens: 0,
      ...(this.reportsCacheUsage ? { input_tokens: 0, ...cacheUsage } : { input_tokens: tokens }),
    }
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: request.body.model, usage }
    const text = reply.text ?? 'Done.'
    const stop_reason = reply.tool ? 'tool_use' : 'end_turn'
    if (!request.body.stream) {
      response.writeHead(200, { 'content-type': 'application/json' })
      return void response.end(JSON.stringify({ ...message, content: [{ type: 'text', text }], stop_reason }))
    }
    const [content_block, delta] = reply.tool
      ? [
          { type: 'tool_use', id: `toolu_${id}`, name: reply.tool, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(reply.input ?? {}) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ]
    const events = [
      { type: 'message_start', message: { ...message, content: [] } },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage },
      { type: 'message_stop' },
    ]
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(events.map(event => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
  }
}

export const callBash = (command: string, extraInput: Record<string, unknown> = {}): ToolUse => ({
  tool: 'Bash',
  input: { command, ...extraInput },
})
export const callWrite = (file_path: string, content: string): ToolUse => ({
  tool: 'Write',
  input: { file_path, content },
})
export const callRead = (file_path: string): ToolUse => ({ tool: 'Read', input: { file_path } })

/** Enters plan mode, writes a plan where the host says, and asks for its approval. */
export const PLAN_MODE_REPLIES: ScriptStep[] = [
  { tool: 'EnterPlanMode' },
  ({ text }) => callWrite(/\S+\/plans\/[\w-]+\.md/.exec(text)?.[0] ?? '', '# The plan\n1. Add the retries.\n'),
  { tool: 'ExitPlanMode' },
]
