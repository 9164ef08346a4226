// The package speaks to programmers. This puts its advice in terms of what a user of the page can do.

const WORDINGS: [RegExp, string][] = [
  // What Chromium, Firefox and Safari say. None of them tells a page which of the two it was.
  [
    /(Failed to fetch|NetworkError when attempting to fetch resource\.?|Load failed)( \(tried \d+ times\))?/,
    "the server cannot be reached, or does not let other sites read it (CORS). Check the address, or " +
      "download the file and drop it here",
  ],
  [/; \S+ has been away for all of patience.*/, ""],
  [/; raise timeoutMs if it needs longer/, ". Try again, or use the command under Code"],
  [/; raise it if you trust the file.*/, ". The command under Code can raise that limit"],
  [/, and set HF_TOKEN/, ", then download it and drop it here: this page holds no token"],
  [/, or set HF_TOKEN if it is private/, ". If it is private, download it and drop it here"],
  [/; set \w+ if the file was moved/, ". Reload the page"],
  [
    /it is not among the Files that were given/,
    "it was not dropped. Drop the table together with its pictures",
  ],
  [/JavaScript (reads S3|cannot list a bucket).*/, "a page cannot sign for S3. Give a signed https address"],
  [
    /fetch takes no login in a URL.*/,
    "a browser sends no login in an address. Download the file and drop it here",
  ],
];

export function advise(message: string): string {
  return WORDINGS.reduce((text, [pattern, wording]) => text.replace(pattern, wording), message);
}
