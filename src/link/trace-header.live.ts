import { test } from 'vitest';
import { expectTaggedRequests, pythonCaller } from './test-support/tagged-requests.ts';

// It installs the packages, and needs no model.
test("a Python handler's requests carry its trace through the packages that people use", async () => {
  const definitions = `import httpx, openai, requests
async def with_httpx(url): await asyncio.to_thread(httpx.get, url, follow_redirects=True)
async def with_async_httpx(url):
    async with httpx.AsyncClient(follow_redirects=True) as client: await client.get(url)
async def with_requests(url): await asyncio.get_running_loop().run_in_executor(None, requests.get, url)
async def with_aiohttp(url):
    import aiohttp
    async with aiohttp.ClientSession() as session, session.get(url): pass
async def with_openai(url): openai.OpenAI(base_url=url, api_key="none").models.retrieve("m")
async def with_async_openai(url): await openai.AsyncOpenAI(base_url=url, api_key="none").models.retrieve("m")
async def with_anthropic(url):
    import anthropic
    await anthropic.AsyncAnthropic(base_url=url, api_key="none").models.retrieve("m")
def gemini(url):
    from google import genai
    return genai.Client(api_key="none", http_options={"base_url": url})
async def with_gemini(url):
    with gemini(url) as client: client.models.generate_content(model="m", contents="hi")
async def with_async_gemini(url):
    async with gemini(url).aio as client: await client.models.generate_content(model="m", contents="hi")`;
  const clients = definitions.match(/with_\w+/g) ?? [];
  const requirements = ['openai', 'anthropic', 'google-genai', 'httpx', 'requests', 'aiohttp'].join('\n');
  await expectTaggedRequests(
    { 'agent.py': pythonCaller(definitions, clients), 'requirements.txt': requirements },
    clients,
  );
});
