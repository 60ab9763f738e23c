/** The files and folders that were picked or dropped, as one folder. */

/** @import { Folder } from "./files.js" */
import { MAX_FILES, UnusableError } from "./files.js";

const TOO_MANY = `has over ${MAX_FILES.toLocaleString("en-US")} files; give just the bundle's own folder.`;

/**
 * @param {File[]} files
 * @returns {Folder}
 */
export function pickedFiles(files) {
  if (files.length > MAX_FILES) throw new UnusableError(TOO_MANY);
  const folder = new Map();
  for (const file of files) addFile(folder, file.webkitRelativePath || file.name, file);
  return folder;
}

/**
 * Call it during the event, after which the browser empties the transfer.
 * @param {DataTransfer} transfer
 */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].map((item) => {
    const entry = item.webkitGetAsEntry();
    // At a file: address Chromium reads a folder only through a handle, which the other browsers lack.
    const handle = entry?.isDirectory && /** @type {any} */ (item).getAsFileSystemHandle?.();
    return { file: item.getAsFile(), entry, handle };
  });
  /** @type {Folder} */
  const folder = new Map();
  for (const { file, entry, handle } of items) {
    if (entry?.isDirectory) {
      const taken = [...folder.keys()].map((path) => path.split("/")[0]);
      const name = freeName(entry.name, taken);
      await (handle ? addHandle(folder, name, await handle) : addEntry(folder, name, entry));
    } else if (file) addFile(folder, file.name, file);
  }
  return folder;
}

/**
 * @param {string} name
 * @param {string[]} taken
 */
export function freeName(name, taken) {
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = `${name} (${number})`;
  return free;
}

/**
 * Files from different folders can have one name, as receipts often do.
 * @param {Folder} folder
 * @param {string} path
 * @param {File} file
 */
function addFile(folder, path, file) {
  if (folder.size === MAX_FILES) throw new UnusableError(TOO_MANY);
  folder.set(folder.has(path) ? freeName(path, [...folder.keys()]) : path, file);
}

/**
 * @param {Folder} folder
 * @param {string} path
 * @param {FileSystemFileHandle | FileSystemDirectoryHandle} handle
 */
async function addHandle(folder, path, handle) {
  if (handle.kind === "file") addFile(folder, path, await handle.getFile());
  else for await (const inner of handle.values()) await addHandle(folder, `${path}/${inner.name}`, inner);
}

/**
 * @param {Folder} folder
 * @param {string} path
 * @param {FileSystemEntry} entry
 */
async function addEntry(folder, path, entry) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    addFile(folder, path, await new Promise((resolve, reject) => file.file(resolve, reject)));
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @returns {Promise<FileSystemEntry[]>} */
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let entries; (entries = await next()).length;) {
    for (const inner of entries) await addEntry(folder, `${path}/${inner.name}`, inner);
  }
}
