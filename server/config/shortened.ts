/** The start of a text, with a mark if there was more. */
export const shortened = (text: string, chars: number) => (text.length > chars ? `${text.slice(0, chars)}…` : text);
