"""The Prompts page."""

from fastapi import APIRouter

router = APIRouter()
