// The questions that lead to each edit.
import { computed } from "@preact/signals";
import { type Attribute, get, messageOf } from "../api";
import { count } from "../format";
import { edit, status } from "../live";
import { edgeTypes, nodeTypes, selected, selectWhenKnown, sortedNodes, titleOf, world } from "../world";
import { type Question, question } from "./dialog";

const valueTypes = "string bool int32 uint32 uint64 float32 float64 bytes float32s uint64s vec2 vec3 vec4 vec6".split(" ");

export const writable = computed(() => status.value?.readOnly === false);

export function addNode(): void {
  question.value = {
    title: "Add a node",
    fields: [
      { name: "name", label: "Name" },
      { name: "type", label: "Type", suggestions: nodeTypes.value.map(([type]) => type) },
    ],
    actions: [{ label: "Add", act: (answers) => edit({ op: "addNode", ...answers }).then(() => selectWhenKnown(answers.name!)) }],
  };
}

export function addEdge(key: number): void {
  question.value = {
    title: `Add an edge from ${titleOf(key)}`,
    fields: [
      { name: "name", label: "To", suggestions: sortedNodes.value.map((node) => node.name) },
      { name: "type", label: "Type", suggestions: edgeTypes.value.map(([type]) => type) },
    ],
    actions: [{ label: "Add", act: (answers) => edit({ op: "addEdge", key, ...answers }) }],
  };
}

export function addAttribute(key: number): void {
  question.value = {
    title: `Add an attribute to ${titleOf(key)}`,
    fields: [
      { name: "name", label: "Name" },
      { name: "value", label: "Value" },
      {
        name: "type",
        label: "Type",
        choices: [["", "by the look of the value"], ...valueTypes.map((type): [string, string] => [type, type])],
      },
    ],
    actions: [{ label: "Add", act: (answers) => edit({ op: "set", key, ...answers }) }],
  };
}

export async function editAttribute(key: number, { name, type }: Attribute): Promise<void> {
  const title = `${name} of ${titleOf(key)}`;
  const remove: Question["actions"][number] = { label: "Remove", danger: true, act: () => edit({ op: "unset", key, name }) };
  try {
    const initial = await get<string>("text", { key, attr: name });
    if (initial.includes("\r")) throw new Error("A browser would change this string's line ends. Use 'shmgraph set'.");
    question.value = {
      title,
      fields: [{ name: "value", label: `Value (${type})`, initial, multiline: initial.includes("\n") || initial.length > 60 }],
      actions: [{ label: "Save", act: ({ value }) => edit({ op: "set", key, name, type, value }) }, remove],
    };
  } catch (error) {
    question.value = { title, note: messageOf(error), actions: [remove] };
  }
}

export function deleteItem(key: number): void {
  question.value = {
    title: `Delete ${titleOf(key)}?`,
    note: world.hasNode(key)
      ? `With it go its attributes and ${count(world.degree(key), "edge")}.`
      : "With it go its attributes.",
    actions: [
      { label: "Delete", danger: true, act: () => edit({ op: "delete", key }).then(() => void (selected.value = undefined)) },
    ],
  };
}
