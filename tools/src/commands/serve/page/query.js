// What the page is searching for, and the question that it makes of that.

export const PAGE_SIZE = 24;
const PAGES_OF_PARTS = 4;

/** An example is {key, title}, with its key as text. `picture` is a File, and `weight` that of likeness, from 0 to 1. */
export const emptyQuery = (field) =>
  ({ words: "", filter: "", field, weight: 0.5, picture: null, liked: [], disliked: [], page: 0 });

/** Which parts a query has, given the similarity field that it compares by. */
export function partsOf(query, field) {
  const hasWords = query.words.trim() !== "";
  const nearWords = hasWords && ["sentences", "strings"].includes(field?.takes);
  const nearPicture = query.picture !== null && field?.takes === "pictures";
  return { hasWords, nearWords, nearPicture, hasLikeness: nearWords || nearPicture || query.liked.length > 0 };
}

/** How many pages the server will give. A search for parts of pictures checks each hit, and so has few. */
export const mostPages = (query, field, about) =>
  partsOf(query, field).hasLikeness && field.finds_parts ? PAGES_OF_PARTS : Math.floor(about.max_depth / PAGE_SIZE);

export async function questionOf(query, field) {
  const { hasWords, nearWords, nearPicture, hasLikeness } = partsOf(query, field);
  const question = { k: PAGE_SIZE, offset: query.page * PAGE_SIZE };
  if (query.filter.trim()) question.filter = query.filter;
  else if (!hasWords && !hasLikeness) question.filter = "*";
  if (hasWords) Object.assign(question, { text: query.words, snippets: true });
  if (nearWords) question.near = { [field.name]: query.words };
  if (nearPicture) question.near = { [field.name]: { base64: await base64(query.picture) } };
  if (hasLikeness && query.liked.length + query.disliked.length > 0) {
    const [like, dislike] = [query.liked, query.disliked].map((examples) => examples.map(({ key }) => key));
    Object.assign(question, { like, dislike, like_field: [field.name] });
  }
  if (hasWords && hasLikeness) {
    question.weight = { text: 1 - query.weight, [field.name === "text" ? "near:text" : field.name]: query.weight };
  }
  return question;
}

/** A filter's clause for one value, in which nothing of the name or the value is syntax. */
export function clause(name, value) {
  const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const field = /^[a-z_]\w*$/.test(name) ? name : quoted(name);
  return `${field}:${typeof value === "string" ? quoted(value) : JSON.stringify(value)}`;
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
