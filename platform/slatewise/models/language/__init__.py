"""What is known of English without a network: words, sentences, numbers, spelling and the parts of speech."""
