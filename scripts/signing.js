/**
 * electron-builder's arguments for signing the Mac app. With no certificate named it is signed ad hoc, because
 * macOS calls a downloaded copy that is not signed at all "damaged", and offers no way to open it.
 */
export function signingOptions({ CSC_LINK, CSC_NAME }) {
  return CSC_LINK || CSC_NAME ? [] : ['-c.mac.identity=-'];
}
