// Vitest undoes a test's stubs only as the next test begins. Files share a process, so the next one would load with them.
import { vi } from 'vitest';

vi.unstubAllEnvs();
vi.unstubAllGlobals();
